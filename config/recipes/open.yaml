# yoro-open's encoder, from scratch. Give it pseudo-queries, and people's expressions if you have any.
course: open
steps: 3000
batch_size: 512
precision: fp32
learning_rate: 1.5e-3
weight_decay: 0.05
warm_up: 0.05
schedule: cosine
clip_norm: 1
average_decay: 0.995
validations: 6
keep: last
open:
  adapter_from: yoro-open  # or the folder that the recipe open-distil wrote
  views: [balanced, balanced, balanced, balanced, fast, fast, accurate, balanced]
  cache: runs/features
