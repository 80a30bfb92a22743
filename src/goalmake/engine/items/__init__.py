"""What joins a backlog to the engine, for the `each` kind of stage.

`sources` opens the PRD and the tracker, `notebook` is the stage's part of the record, and `keeper` keeps the two in
step. `priming` prepares an item's run, `landing` judges it, and `reporting` says how far the backlog has come.
"""
