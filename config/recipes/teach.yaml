# Fine-tune the default model on your own footage, on a CPU: docs/remembering.md.
task: open
start: yoro-open
steps: 300
batch_size: 64
precision: fp32
learning_rate: 2.0e-4
weight_decay: 0
clip_norm: 1
validations: 3
keep: last
open:
  views: [balanced, balanced, balanced, balanced]
  word_learning_rate: 0.004
  keep_of_start: 0.4
  calibrate: false  # one clip is too narrow to say what a score means
