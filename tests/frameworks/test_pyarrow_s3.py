"""Reading from S3 beside pip's pyarrow, which has its own copies of libcurl and the AWS SDK."""

import pytest

from remote_support import noise, run_beside_pyarrow


@pytest.mark.parametrize("order", ["ours theirs ours", "theirs ours"])
def test_both_read_and_the_process_ends(s3, order):
    pytest.importorskip("pyarrow")
    run_beside_pyarrow(s3.upload("private/pyarrow", noise(20)), order)
