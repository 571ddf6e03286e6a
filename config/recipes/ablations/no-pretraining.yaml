# Table 8: fine-tuning straight from ViLT.
after: null
