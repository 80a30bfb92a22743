description: Turn a request into a reviewed spec, for a later feature or goal to use.
extends: feature
through: gate
