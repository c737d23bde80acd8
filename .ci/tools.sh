# Installs what the checks need. The scripts beside it source it, in the repository's root.
# shellcheck shell=bash

# Installs those of these Debian packages that are missing.
debian_install() {
    dpkg -s "$@" &>/dev/null && return
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
}

# Puts a program on the path, from these packages of conda-forge.
conda_install() {
    local prefix=$PWD/target/tools/$1
    [[ -x $prefix/bin/$1 ]] || micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "${@:2}"
    PATH=$prefix/bin:$PATH
}

# Sets up `cargo` to build for a target, in target/cross and with little optimisation. The standard library is
# rustup's, unless that lacks it and micromamba is there: conda-forge has the source, which serves any target.
cross_compile_for() {
    export CARGO_BUILD_TARGET=$1 CARGO_TARGET_DIR=$PWD/target/cross
    export CARGO_PROFILE_RELEASE_OPT_LEVEL=1 CARGO_PROFILE_RELEASE_LTO=off
    if [[ -d $(rustc --print target-libdir --target "$1") ]]; then
        return
    elif command -v micromamba >/dev/null; then
        local version
        version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        conda_install rustc "rust=$version" "rust-src=$version"
        export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_unwind
    else
        rustup target add "$1"
    fi
}
