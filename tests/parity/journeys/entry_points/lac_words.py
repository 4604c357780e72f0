"""Baidu's LAC with the trained models in its wheel: words, parts of speech and importance, through
the old predictor on LoD tensors.
"""

import _kit as kit
from LAC import LAC

texts = ["今天下午我们在图书馆讨论了新的计划", "上海的雨一直下到了周三"]
kit.emit(**{mode: LAC(mode=mode).run(texts) for mode in ("seg", "lac", "rank")})
