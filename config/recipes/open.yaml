# yoro-open's encoder, from scratch. Give it pseudo-queries, and people's expressions if you have any.
task: open
steps: 3000
batch_size: 96
precision: bf16  # fp32 is faster on a processor without bf16
learning_rate: 1.5e-3
weight_decay: 0.05
warm_up: 0.04
schedule: linear
clip_norm: 1
average_decay: 0.99
validations: 4
keep: last
open:
  adapter_from: yoro-open  # or the folder that the recipe open-distil wrote
  views: [balanced, fast]
  written_share: 0.1
  cache: runs/features

# The keys under `open`. With `start`, the shape and the adapter are that model's.
#   adapter_from          The model whose towers and adapter are used. null: OWL-ViT as published
#   encoder, candidates, text_layers   The encoder's shape, the patches that it weighs, and the
#                         reader's depth
#   meaning_dropout, look_dropout      How often a word's and a patch's own embedding is hidden
#   plain                 Squash frames to a square, and use no parser, as yoro-open-1 does
#   views                 A list of presets. The towers run over the images once for each, and the
#                         encoder trains on those outputs. All views but the first are cropped, and
#                         every second one is mirrored. At balanced, a view of OWL-ViT B/32 takes
#                         0.15 MB an image in memory
#   zoomed_out_views      This many of the last views shrink the image to as little as half, and do
#                         not crop it
#   written_share         Rows without labelled_by count as people's, and are repeated up to this
#                         share of the rows. 0 leaves them out
#   boxes, boxes_share    COCO-format boxes, complete for their categories. They add rows that ask
#                         for every instance of a category, or for an absent one, up to this share
#   hold_out_one_in       One image in so many, chosen by its name, is kept for validation and
#                         calibration
#   cache                 A folder that keeps the towers' outputs between runs
#   calibrate             Fit one score for all presets, and the threshold, at the end. This drops
#                         the presets' own calibrations
#   word_learning_rate    Above 0, learn a word for each name in the rows of kind example
#   keep_of_start         At the end, move the weights this share of the way back to their start
# For ablations:
#   without_features      Leave out any of fit, place, rank, context, colour and look
#   refine                false leaves out the refinement of boxes
#   without_kinds         Leave out the rows of these kinds
