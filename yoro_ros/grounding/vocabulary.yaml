# What an inventory calls things. Each name is also a rival that a query's own name is held against,
# so a kind of thing should be here once, by its usual name. After a change, run
# tools/embed_vocabulary.py.

people and animals: person, dog, cat, bird, hand, robot, robot arm, drone
building: >-
  door, door handle, window, curtain, window blind, staircase, handrail, pillar, elevator, radiator,
  fireplace, air vent, light switch, power outlet, thermostat, smoke detector, ceiling light,
  ceiling fan, air conditioner, pipe, sign, exit sign, fire extinguisher, fire alarm, doormat, rug
furniture: >-
  chair, office chair, armchair, stool, bench, sofa, bed, crib, table, coffee table, desk,
  nightstand, dresser, wardrobe, cabinet, drawer, shelf, bookcase, countertop, coat rack, mirror,
  cabinet door, filing cabinet, locker, whiteboard, bulletin board, piano, wheelchair, stroller,
  ottoman
household: >-
  lamp, pillow, blanket, picture frame, painting, poster, photograph, clock, vase, potted plant,
  flowers, candle, figurine, trophy, basket, laundry basket, trash can, bucket, broom, mop, dustpan,
  vacuum cleaner, clothes iron, ironing board, clothes hanger, fan, heater, washing machine,
  watering can, spray bottle, detergent, sponge, cloth, tissue box, ashtray, lighter, flashlight,
  battery, key, padlock, hook, knob, calendar, flag, globe, aquarium
kitchen: >-
  refrigerator, oven, stove, microwave, dishwasher, range hood, sink, faucet, toaster, kettle,
  coffee maker, blender, rice cooker, water dispenser, vending machine, dish rack, frying pan,
  cooking pot, lid, baking tray, cutting board, colander, grater, whisk, spatula, ladle, tongs,
  rolling pin, can opener, knife, knife block, fork, spoon, chopsticks, plate, saucer, bowl, cup,
  mug, drinking glass, wine glass, teapot, pitcher, thermos, bottle, water bottle, wine bottle,
  bottle cap, can, jar, carton, food container, lunch box, tray, coaster, placemat, tablecloth,
  napkin, paper towel roll, salt shaker, oven mitt, drinking straw
food: >-
  apple, banana, orange, lemon, pear, peach, grapes, strawberry, pineapple, watermelon, avocado,
  tomato, potato, onion, garlic, carrot, cucumber, bell pepper, broccoli, lettuce, mushroom, corn,
  egg, bread, sandwich, hamburger, hot dog, pizza, cake, donut, muffin, cookie, cheese, meat, salad,
  chocolate bar, candy, bag of chips, cereal box, tea box
bathroom: >-
  toilet, toilet paper, toilet brush, bathtub, shower head, towel, soap, soap dispenser,
  shampoo bottle, toothbrush, toothpaste, razor, comb, hairbrush, hair dryer, lipstick, perfume,
  pill bottle, syringe, thermometer, first aid kit, face mask, weighing scale
office: >-
  book, magazine, newspaper, notebook, binder, folder, sheet of paper, envelope, sticky note, card,
  clipboard, pen, pencil, marker, pen holder, eraser, ruler, scissors, stapler, tape roll, glue,
  calculator, printer, telephone, projector
electronics: >-
  television, computer monitor, laptop, desktop computer, tablet computer, keyboard, computer mouse,
  mouse pad, cell phone, remote control, game controller, game console, speaker, headphones,
  microphone, camera, tripod, radio, router, cable, charger, power strip, flash drive, compact disc,
  circuit board
belongings: >-
  backpack, handbag, suitcase, briefcase, shopping bag, plastic bag, paper bag, wallet, coin,
  umbrella, walking cane, eyeglasses, sunglasses, wristwatch, necklace, hat, helmet, jacket, shirt,
  trousers, dress, scarf, necktie, belt, glove, sock, shoe, boot, slipper
leisure: >-
  toy, teddy bear, stuffed animal, doll, toy car, toy block, puzzle cube, dice, board game, balloon,
  ball, tennis racket, baseball bat, skateboard, dumbbell, yoga mat, treadmill, guitar, drum,
  bicycle, scooter, motorcycle
tools: >-
  hammer, screwdriver, wrench, pliers, saw, power drill, tape measure, utility knife, clamp, vise,
  paintbrush, paint can, shovel, soldering iron, multimeter, screw, bolt, gear, spring, bearing,
  electric motor, valve, gauge, hose, rope, chain, toolbox, workbench, ladder, safety goggles
warehouse: >-
  box, cardboard box, parcel, crate, storage bin, pallet, storage rack, sack, barrel, gas cylinder,
  jerrycan, spool, tire, wooden plank, brick, forklift, pallet jack, hand truck, cart,
  shopping cart, conveyor belt, control panel, emergency stop button, barcode, barcode scanner,
  label, traffic cone, bollard, barrier, fence, hard hat, safety vest, dumpster, car, truck
