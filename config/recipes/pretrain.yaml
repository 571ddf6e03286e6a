# Pre-training from ViLT, on MDETR's pairs that have one box and at most 40 tokens.
# The validation and test images of RefCOCO, RefCOCO+, RefCOCOg and `held_out` are left out.
extends: yoro-base
data: datasets/OpenSource
paper:
  patch_text: kl
  held_out: datasets/Cops-Ref.json
  validation_share: 0.005
