# From the repository's root: docker build --file deploy/Dockerfile --tag eventrules .
ARG BASE=python:3.11.14-slim-bookworm

FROM ${BASE} AS build
ENV PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1 PIP_ONLY_BINARY=:all:
WORKDIR /src
COPY requirements.txt requirements-dev.txt ./
# The build tools get an environment of their own, which stays out of the image.
RUN python -m venv /opt/tools \
 && /opt/tools/bin/pip install --constraint requirements-dev.txt hatchling \
 && python -m venv --without-pip /opt/eventrules \
 && /opt/tools/bin/pip --python /opt/eventrules/bin/python install --no-deps --requirement requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY eventrules eventrules
RUN /opt/tools/bin/hatchling build --target wheel \
 && /opt/tools/bin/pip --python /opt/eventrules/bin/python install --no-index dist/*.whl

FROM ${BASE}
COPY --from=build /opt/eventrules /opt/eventrules
ENV PATH=/opt/eventrules/bin:$PATH PYTHONUNBUFFERED=1
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["eventrules"]
CMD ["--help"]
