# Table 3, first row. The plain recipe has five tokens.
paper:
  shape:
    detection_tokens: 1
