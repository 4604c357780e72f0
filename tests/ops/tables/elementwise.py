from ops.table import call, f32, f64, positive

ROWS = [
    call("exp", f32(2, 3)),
    call("log", positive(2, 3)),
    call("tanh", f64(4)),
    call("multiply", f32(2, 3), f64(3)),
    call("reshape", f32(2, 3, 2), [0, -1]),
]
