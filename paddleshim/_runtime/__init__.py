"""Running a recorded program: plans, generated code, the tiers of a run, and the interpreter."""
