"""The internal carotid arteries in a T1 scan, learnt from boxes or masks.

Segmenting starts at `arteries.find_carotids`, and uses these networks in turn:

- the *locator* places a window, a box of fixed size, at the skull base (`search`);
- the *student*, a 3D U-Net, gives the probability of artery there, which is tracked into a tube (`pair`);
- the *pose* network says if the head should be turned or enlarged, and searched again (`sighting`);
- the *refiner* corrects the tube's centre and radius on the straightened artery (`refining`);
- the *assessor* says what Dice to expect (`doubt`).

A run may lack any but the first. Training starts at `selftrain.SelfTraining`. The cohort is split into folds.
In each round, one 2.5D Res-UNet for each fold learns the labels, and their mean improves them (`update`). The
networks above then learn from the last labels (`final_networks`). With `cross_validate`, each of them is
trained once for each fold too. Such a copy is a *member*, and the model is their mean.
"""
