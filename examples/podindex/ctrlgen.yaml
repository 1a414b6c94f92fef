# This file marks the root of the project, which has no kinds of its own.
