verify: python3 -m unittest
sandbox: {kind: docker, base: "python:3.12"}
