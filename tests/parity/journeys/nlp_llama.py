"""PaddleNLP Llama with grouped-query attention: greedy generation with a cache, then language-model
training.
"""

import _kit as kit
import paddle
from paddlenlp.transformers import LlamaConfig, LlamaForCausalLM

config = LlamaConfig(
    vocab_size=96,
    hidden_size=64,
    intermediate_size=128,
    num_hidden_layers=2,
    num_attention_heads=4,
    num_key_value_heads=2,
    max_position_embeddings=64,
    seq_length=64,
)
model = LlamaForCausalLM(config)
state = kit.fill(model)
tokens = paddle.to_tensor(kit.integers("tokens", 3, 96, 2, 11))

model.eval()
logits = kit.sample(model(tokens)[0])
generated, scores = model.generate(
    tokens,
    attention_mask=paddle.ones_like(tokens),
    max_new_tokens=6,
    decode_strategy="greedy_search",
    use_cache=True,
)

optimizer = paddle.optimizer.AdamW(5e-4, beta2=0.95, parameters=model.parameters())
training = kit.train(model, lambda: model(tokens[:, :-1], labels=tokens[:, 1:])[0], optimizer)
kit.emit(
    state=state, logits=logits, generated=generated, scores=kit.sample(scores), training=training
)
