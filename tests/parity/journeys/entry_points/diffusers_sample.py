"""PPDiffusers: a small U-Net is trained, saved and loaded as a pipeline, and denoises an image."""

import _kit as kit
import paddle
from _parts import absent, attempt

absent("av", "ftfy", "ligo", "note_seq", "paddlesde", "requests_mock", "hf_transfer")
import ppdiffusers as pd  # noqa: E402

noise, image = (paddle.to_tensor(kit.normal(name, 2, 3, 8, 8)) for name in ("noise", "image"))


def unet():
    model = pd.UNet2DModel(
        sample_size=8,
        block_out_channels=(8, 16),
        layers_per_block=1,
        norm_num_groups=4,
        down_block_types=("DownBlock2D", "AttnDownBlock2D"),
        up_block_types=("AttnUpBlock2D", "UpBlock2D"),
    )
    kit.fill(model)
    return model


def train():
    model, times = unet(), paddle.to_tensor([10, 700])
    noisy = pd.DDPMScheduler().add_noise(image, noise, times)
    optimizer = paddle.optimizer.SGD(0.01, parameters=model.parameters())
    return kit.train(model, lambda: (model(noisy, times).sample - noise).square().mean(), optimizer)


def denoise(name):
    pd.DDIMPipeline(unet(), pd.DDIMScheduler()).save_pretrained(name)
    model, scheduler = pd.DDIMPipeline.from_pretrained(name).unet, getattr(pd, name)()
    scheduler.set_timesteps(4)
    x = noise * scheduler.init_noise_sigma
    with paddle.no_grad():
        for time in scheduler.timesteps:
            guess = model(scheduler.scale_model_input(x, time), time).sample
            x = scheduler.step(guess, time, x).prev_sample
    return kit.sample(x)


schedulers = "DDIMScheduler", "EulerDiscreteScheduler", "DPMSolverMultistepScheduler"
attempt(train=train, **{name: lambda name=name: denoise(name) for name in schedulers})
