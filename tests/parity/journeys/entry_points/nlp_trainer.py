"""PaddleNLP's Trainer on a small BERT and Llama: evaluate, save, resume, LoRA, recompute; then beam
search and sampling.
"""

import shutil

import _kit as kit
import paddle
from _parts import attempt
from paddlenlp.transformers import (
    BertConfig,
    BertForSequenceClassification,
    LlamaConfig,
    LlamaForCausalLM,
)

tokens = kit.integers("tokens", 3, 96, 4, 9)


class Rows(paddle.io.Dataset):  # each batch is the whole set, so shuffling changes nothing
    def __init__(self, language):
        self.language = language

    def __len__(self):
        return 4

    def __getitem__(self, i):
        return {"input_ids": tokens[i, :-1], "labels": tokens[i, 1:] if self.language else i % 2}


@paddle.utils.unique_name.guard()  # the names of a new process, which resuming relies on
def bert():
    model = BertForSequenceClassification(
        BertConfig(
            vocab_size=96,
            hidden_size=32,
            num_hidden_layers=1,
            num_attention_heads=2,
            intermediate_size=32,
            hidden_dropout_prob=0.0,
            attention_probs_dropout_prob=0.0,
            max_position_embeddings=16,
        )
    )
    kit.fill(model)
    return model


def llama(**more):
    model = LlamaForCausalLM(
        LlamaConfig(
            vocab_size=96,
            hidden_size=32,
            intermediate_size=48,
            num_hidden_layers=2,
            num_attention_heads=4,
            num_key_value_heads=2,
            max_position_embeddings=32,
            seq_length=32,
            **more,
        )
    )
    kit.fill(model)
    return model


@paddle.utils.unique_name.guard()
def fit(model, out, resume=None, **more):
    from paddlenlp.trainer import Trainer, TrainingArguments

    rows = Rows(not isinstance(model, BertForSequenceClassification))
    options = {
        "device": "cpu",
        "max_steps": 4,
        "per_device_train_batch_size": 2,
        "gradient_accumulation_steps": 2,
        "learning_rate": 2e-3,
        "weight_decay": 0.1,
        "warmup_steps": 1,
        "logging_steps": 1,
        "save_steps": 2,
        "report_to": ["none"],
        "disable_tqdm": True,
        "do_train": True,
        "overwrite_output_dir": True,
    }
    if not resume:
        shutil.rmtree(out, ignore_errors=True)
    trainer = Trainer(
        model=model,
        args=TrainingArguments(out, **{**options, **more}),
        train_dataset=rows,
        eval_dataset=rows,
    )
    loss = trainer.train(resume).training_loss
    trainer.save_model()
    return {"loss": loss, "eval": trainer.evaluate()["eval_loss"]}


def lora():
    from paddlenlp.peft import LoRAConfig, LoRAModel

    model = LoRAModel(
        llama(),
        LoRAConfig(target_modules=[".*q_proj.*", ".*v_proj.*"], r=4, lora_alpha=8, dtype="float32"),
    )
    kit.fill(model.model)
    model.mark_only_lora_as_trainable()
    result = fit(model, "lora")
    again = LoRAModel.from_pretrained(llama(), "lora")
    again.merge()
    again.eval()
    return dict(result, reloaded=kit.sample(again(input_ids=paddle.to_tensor(tokens))[0]))


def generate(**options):
    model = llama()
    model.eval()
    ids = paddle.to_tensor(tokens[:2])
    out, scores = model.generate(
        ids, attention_mask=paddle.ones_like(ids), max_new_tokens=5, **options
    )
    return {"ids": out, "scores": kit.sample(scores)}


def reload():
    llama().save_pretrained("sharded", safe_serialization=True, max_shard_size="20KB")
    return kit.sample(LlamaForCausalLM.from_pretrained("sharded")(paddle.to_tensor(tokens))[0])


attempt(
    classify=lambda: fit(bert(), "bert"),
    resume=lambda: fit(bert(), "bert", "bert/checkpoint-2"),
    best=lambda: fit(
        bert(),
        "best",
        evaluation_strategy="steps",
        eval_steps=2,
        load_best_model_at_end=True,
        do_eval=True,
        skip_memory_metrics=False,
    ),
    recompute=lambda: fit(llama(recompute=True), "llama", recompute=True),
    lora=lora,
    reload=reload,
    beam=lambda: generate(
        decode_strategy="beam_search", num_beams=3, num_return_sequences=2, length_penalty=0.7
    ),
    groups=lambda: generate(
        decode_strategy="beam_search", num_beams=4, num_beam_groups=2, diversity_rate=0.5
    ),
    top_k=lambda: generate(decode_strategy="sampling", top_k=1, repetition_penalty=1.3),
    top_p=lambda: generate(decode_strategy="sampling", top_k=0, top_p=0.001, temperature=0.7),
    no_repeat=lambda: generate(
        decode_strategy="greedy_search", no_repeat_ngram_size=2, min_new_tokens=3
    ),
)
