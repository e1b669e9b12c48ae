"""Fixtures for a user's shell and for the work that the packages are given."""

import os

import pytest

from jobs import Jobs
from user import User
from web_server import WebServer, make_certificate


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)


@pytest.fixture(scope="session")
def jobs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    certificate = make_certificate(folder)
    with WebServer(certificate=certificate) as server:
        variables = {
            "AWS_ENDPOINT_URL": server.url,
            "AWS_ACCESS_KEY_ID": "key",
            "AWS_SECRET_ACCESS_KEY": "secret",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "no_proxy": "127.0.0.1",
        }
        for name in "AWS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE":
            variables[name] = str(certificate[0])
        jobs = Jobs(folder, variables)
        jobs.add_all(server)
        yield jobs
