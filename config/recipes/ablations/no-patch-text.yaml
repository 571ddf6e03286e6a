# Table 2, second row: object-text alignment too. The third row is the plain recipe.
paper:
  patch_text: none
