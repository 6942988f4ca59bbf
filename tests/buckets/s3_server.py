"""A real S3 server on loopback, with made-up keys. It is MinIO, from conda-forge's `minio-server`.

The program is `$RINGSCRIBE_MINIO`, or else `build/minio/bin/minio`, which `tools/run` installs.
"""

import os
import socket
import subprocess
import time
from pathlib import Path

import botocore.config
import botocore.exceptions
import botocore.session

MINIO = Path(
    os.environ.get("RINGSCRIBE_MINIO", Path(__file__).parents[2] / "build/minio/bin/minio")
)
KEY = "made-up-key-7Q2X"
SECRET = "made-up-secret-9Z4K1M"
REGION = "us-east-1"


class S3Server:
    """Runs during a `with` block, with one empty bucket. `stop` and `start` keep data and port."""

    def __init__(self, directory, bucket="logs"):
        self.directory, self.bucket = Path(directory), bucket
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.process = None
        self.client = botocore.session.Session().create_client(
            "s3",
            region_name=REGION,
            endpoint_url=self.endpoint,
            aws_access_key_id=KEY,
            aws_secret_access_key=SECRET,
            config=botocore.config.Config(retries={"total_max_attempts": 1}, proxies={}),
        )

    @property
    def storage_options(self):
        return {"key": KEY, "secret": SECRET, "endpoint_url": self.endpoint}

    @property
    def environment(self):
        """The variables that send boto3, fsspec and TensorBoard here, and nowhere else."""
        return {
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_ENDPOINT_URL": self.endpoint,
            "S3_ENDPOINT": self.endpoint,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "no_proxy": "127.0.0.1,localhost",
        }

    def start(self):
        self.directory.mkdir(parents=True, exist_ok=True)
        log = self.directory / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                [MINIO, "server", "--quiet", f"--address=127.0.0.1:{self.port}", "data"],
                cwd=self.directory,
                env={
                    "HOME": str(self.directory.absolute()),
                    "MINIO_ROOT_USER": KEY,
                    "MINIO_ROOT_PASSWORD": SECRET,
                    "MINIO_BROWSER": "off",
                    "MINIO_UPDATE": "off",
                },
                stdout=output,
                stderr=output,
            )
        limit = time.monotonic() + 120  # It only ends a hang.
        while not self._has_bucket():
            if self.process.poll() is not None or time.monotonic() > limit:
                self.stop()
                raise RuntimeError(f"MinIO did not start: {log.read_text()}")
            time.sleep(0.1)

    def stop(self):
        """Kills it, as an outage would."""
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process = None

    def objects(self, prefix=""):
        """The size of each object, by its key."""
        pages = self.client.get_paginator("list_objects_v2")
        return {
            one["Key"]: one["Size"]
            for page in pages.paginate(Bucket=self.bucket, Prefix=prefix)
            for one in page.get("Contents", [])
        }

    def read(self, key):
        return self.client.get_object(Bucket=self.bucket, Key=key)["Body"].read()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def _has_bucket(self):
        try:
            if not self.client.list_buckets()["Buckets"]:
                self.client.create_bucket(Bucket=self.bucket)
        except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
            return False
        return True
