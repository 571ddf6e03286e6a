# Table 1, "w/o cls": the text CLS output is not added to the detection tokens.
paper:
  shape:
    add_text_cls: false
