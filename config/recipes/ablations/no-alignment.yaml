# Table 2, first row: the class and box losses alone.
paper:
  object_text: false
  patch_text: none
