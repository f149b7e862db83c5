val: images/val
names: [cone, road sign]
