# yoro-open's encoder from nothing, on other towers. Set open.adapter_from to the folder that
# open-distil wrote for them. It has the steps of all the stages that made the shipped encoder.
extends: yoro-open
start: null
steps: 8400
learning_rate: 1.5e-3
