import numpy as np
import nvjpeg_rs
import pytest
from pictures import jpeg, pillow, pixels

torch = pytest.importorskip("torch")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
# About a second of an H100's clock.
LONG = 1_500_000_000


@on_each_device
def test_images_and_tensors_go_out_without_a_copy(codec, device):
    image = codec.decode(torch.frombuffer(bytearray(jpeg()), dtype=torch.uint8), device=torch.device(device))
    tensor = torch.from_dlpack(image)
    assert (tensor.device.type, tensor.data_ptr()) == (device, torch.from_dlpack(image).data_ptr())
    assert np.array_equal(tensor.cpu(), pillow(jpeg()))
    halves = torch.from_dlpack(codec.to_tensor([jpeg()], (61, 45), device=device, dtype="bfloat16"))
    assert torch.allclose(halves[0].float(), tensor.permute(2, 0, 1) / 255, atol=0.01)


@on_each_device
def test_tensors_come_in_as_they_lie(codec, device):
    tensor = torch.from_numpy(pixels()).to(device)
    views = [tensor, tensor.permute(2, 0, 1), tensor.permute(2, 0, 1).contiguous()]
    assert codec.encode(views) == [codec.encode(pixels())] * 3
    assert np.array_equal(np.from_dlpack(codec.decode(tensor, mirror=True)), pixels()[:, ::-1])


@on_each_device
def test_tensors_of_any_strides_come_in(codec, device):
    tensor = torch.from_numpy(pixels()).to(device)
    for view in (tensor[:, ::2], tensor.transpose(0, 1), tensor[:1].expand(45, 61, 3), tensor[..., 1]):
        assert codec.encode(view) == codec.encode(view.cpu().contiguous())


@on_each_device
def test_a_copy_has_the_pixels_and_memory_of_its_own(codec, device):
    image = codec.decode(jpeg(), device=device)
    copy = torch.from_dlpack(image.__dlpack__(copy=True))
    torch.from_dlpack(image).zero_()
    assert copy.device.type == device and np.array_equal(copy.cpu(), pillow(jpeg()))


@on_each_device
def test_a_generator_may_reuse_its_frame(codec, device):
    frame = torch.empty(80, 80, 3, dtype=torch.uint8, device=device)
    frames = (frame.fill_(level) for level in range(64))
    batches = codec.loader(frames, (8, 8), batch_size=4, dtype="uint8")
    assert [picture.mean() for batch in batches for picture in np.asarray(batch)] == list(range(64))


@needs_gpu
def test_an_encode_waits_for_the_kernels_that_make_its_pixels(codec):
    source = torch.from_numpy(pixels()).cuda()
    expected, tensor = codec.encode(source), torch.zeros_like(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(LONG)
        tensor.copy_(source)
        assert codec.encode(tensor) == expected


# With a driver from before CUDA 12.5 the loader waits for the consumer, which is then not slow.
@needs_gpu
@pytest.mark.parametrize("names_the_stream", [True, False])
def test_a_slow_consumer_on_a_side_stream_sees_no_later_picture(names_the_stream):
    codec, side = nvjpeg_rs.Codec(require_gpu=True), torch.cuda.Stream()
    files = [jpeg(seed=seed) for seed in range(200)]
    # A kernel's first launch loads it, which would wait for the sleep.
    copies = torch.zeros(200, 45, 61, 3, dtype=torch.uint8, device="cuda")
    copies[:4].copy_(copies[4:8])
    options = {"device": "cuda", "dtype": "uint8", "layout": "nhwc"}
    expected = torch.from_dlpack(codec.to_tensor(files, (61, 45), **options)).cpu()
    with torch.cuda.stream(side):
        torch.cuda._sleep(LONG)
    for index, batch in enumerate(codec.loader(files, (61, 45), batch_size=4, prefetch=1, **options)):
        with torch.cuda.stream(side if names_the_stream else torch.cuda.default_stream()):
            tensor = torch.from_dlpack(batch)
        with torch.cuda.stream(side):
            copies[4 * index : 4 * index + 4].copy_(tensor)
        if index == 5:
            assert not side.query(), "the consumer was not slow, so this shows nothing"
    side.synchronize()
    assert torch.equal(copies.cpu(), expected)
