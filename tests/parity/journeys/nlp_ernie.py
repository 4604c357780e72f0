"""PaddleNLP ERNIE classifier: the standard fine-tuning recipe, then save_pretrained and
from_pretrained.
"""

import _kit as kit
import paddle
from paddlenlp.transformers import (
    ErnieConfig,
    ErnieForSequenceClassification,
    LinearDecayWithWarmup,
)

config = ErnieConfig(
    vocab_size=100,
    hidden_size=48,
    num_hidden_layers=2,
    num_attention_heads=4,
    intermediate_size=96,
    max_position_embeddings=32,
    num_labels=3,
    hidden_dropout_prob=0.0,
    attention_probs_dropout_prob=0.0,
)
model = ErnieForSequenceClassification(config)
state = kit.fill(model)
tokens = kit.integers("tokens", 1, 100, 4, 12)
tokens[1, 8:] = tokens[3, 5:] = 0  # padding
tokens = paddle.to_tensor(tokens)
labels = paddle.to_tensor(kit.integers("labels", 0, 3, 4))

model.eval()
logits = kit.sample(model(tokens))

schedule = LinearDecayWithWarmup(1e-3, 10, 2)
# The decay is far above the usual, so that three steps show which parameters it reached.
decayed = {p.name for key, p in model.named_parameters() if "bias" not in key and "norm" not in key}
optimizer = paddle.optimizer.AdamW(
    schedule,
    parameters=model.parameters(),
    epsilon=1e-6,
    weight_decay=5.0,
    apply_decay_param_fun=decayed.__contains__,
    grad_clip=paddle.nn.ClipGradByGlobalNorm(1.0),
)
training = kit.train(model, lambda: model(tokens, labels=labels)[0], optimizer, schedule)

model.save_pretrained("./tuned")
again = ErnieForSequenceClassification.from_pretrained("./tuned")
again.eval()
kit.emit(state=state, logits=logits, training=training, reloaded=kit.sample(again(tokens)))
