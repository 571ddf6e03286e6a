# Table 3, last row. The plain recipe has five tokens.
paper:
  shape:
    detection_tokens: 10
