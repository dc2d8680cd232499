# An image for CI jobs, such as GitLab's: unitize, git and a shell.
FROM rust:1-trixie AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /installed

FROM debian:trixie-slim
# `diff` and Git sources need git, and fetching needs the certificates.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /installed/bin/unitize /usr/local/bin/
# There is no ENTRYPOINT, since GitLab starts a shell in the image.
CMD ["unitize", "--help"]
