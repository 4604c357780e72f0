"""PaddleFormers: a small Llama is saved in Hugging Face's format, loaded, fine-tuned by Trainer
with and without LoRA, and decoded.
"""

import shutil

import _kit as kit
import paddle
from _parts import attempt

tokens = kit.integers("tokens", 3, 96, 4, 9)


class Rows(paddle.io.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, i):
        return {"input_ids": tokens[i, :-1], "labels": tokens[i, 1:]}


@paddle.utils.unique_name.guard()
def build():
    from paddleformers.transformers import LlamaConfig, LlamaForCausalLM

    model = LlamaForCausalLM(
        LlamaConfig(
            vocab_size=96,
            hidden_size=32,
            intermediate_size=48,
            num_hidden_layers=2,
            num_attention_heads=4,
            num_key_value_heads=2,
            max_position_embeddings=32,
            dtype="float32",
            fuse_rms_norm=False,
            _attn_implementation="eager",
        )
    )
    kit.fill(model)
    return model


def reload():
    model = build()
    model.save_pretrained("formers")
    return kit.sample(
        type(model).from_pretrained("formers", dtype="float32")(paddle.to_tensor(tokens))[0]
    )


def fit(model, out, resume=None, save="steps"):
    from paddleformers.trainer import Trainer, TrainingArguments

    if not resume:
        shutil.rmtree(out, ignore_errors=True)
    args = TrainingArguments(
        out,
        device="cpu",
        max_steps=4,
        per_device_train_batch_size=4,
        learning_rate=2e-3,
        logging_steps=1,
        save_steps=2,
        save_strategy=save,
        report_to=["none"],
        disable_tqdm=True,
        do_train=True,
        amp_master_grad=False,
        overwrite_output_dir=True,
    )
    trainer = Trainer(model=model, args=args, train_dataset=Rows())
    return trainer.train(resume).training_loss


def lora():
    from paddleformers.peft import LoRAConfig, LoRAModel

    model = LoRAModel(
        build(), LoRAConfig(target_modules=[".*o_proj.*"], r=4, lora_alpha=8, dtype="float32")
    )
    kit.fill(model.model)
    model.mark_only_lora_as_trainable()
    return fit(model, "formers-lora")


def generate(**options):
    model = build()
    model.eval()
    return model.generate(paddle.to_tensor(tokens[:2]), max_new_tokens=5, **options)[0]


attempt(
    forward=lambda: kit.sample(build()(paddle.to_tensor(tokens))[0]),
    reload=reload,
    train=lambda: fit(build(), "formers-out"),
    lora=lora,
    train_unsaved=lambda: fit(build(), "formers-out", save="no"),
    greedy=lambda: generate(decode_strategy="greedy_search"),
    beam=lambda: generate(decode_strategy="beam_search", num_beams=3),
    sampling=lambda: generate(decode_strategy="sampling", top_k=1, top_p=0.9),
)
