# Table 1, "w/o det": the text CLS token gives the one box.
paper:
  shape:
    detection_tokens: 0
