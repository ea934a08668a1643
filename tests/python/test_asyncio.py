import asyncio

import numpy as np
import nvjpeg_rs
import pytest
from pictures import jpeg, pixels


def test_awaited_calls_give_what_blocking_ones_do(codec):
    files = [jpeg(seed=seed) for seed in range(300)]

    async def main():
        converted = await asyncio.gather(*(codec.convert_async(file, fit=(9, 9)) for file in files))
        assert converted == codec.convert(files, fit=(9, 9)) and converted[0].lost_metadata == []
        assert np.array_equal(await codec.decode_async(files[0]), codec.decode(files[0]))
        assert await codec.encode_async(pixels()) == codec.encode(pixels())
        assert np.array_equal(await codec.to_tensor_async(files, (8, 8)), codec.to_tensor(files, (8, 8)))
        with pytest.raises(nvjpeg_rs.NotJpegError):
            await codec.decode_async(b"nothing")

    asyncio.run(main())


def test_the_loop_goes_on_and_cancelling_the_task_cancels_the_job():
    codec = nvjpeg_rs.Codec(engine="cpu", threads=1)

    async def main():
        task = asyncio.create_task(codec.to_tensor_async([jpeg(500, 500)] * 5000, (8, 8)))
        while not codec.stats().decoded:
            await asyncio.sleep(0.001)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        while codec.stats().waiting_pictures:
            await asyncio.sleep(0.001)
        assert codec.stats().decoded["cpu"] < 2500

    asyncio.run(main())
