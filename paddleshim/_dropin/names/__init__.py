"""Which of Paddle's names a redirected program sees.

Code that asks whether a name exists is told yes only if the selected release has it and paddleshim
implements it, so that a package takes its fallback. Code that simply imports a name gets it: ours
if there is one, and otherwise a placeholder that refuses to be used.
"""
