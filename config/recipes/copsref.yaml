# Fine-tuning on Cops-Ref. The authors' code discards the pre-trained detection tokens and heads
# for this one dataset; this recipe keeps them.
extends: yoro-base
after: pretrain
data: datasets/Cops-Ref.json
paper:
  patch_text: kl
