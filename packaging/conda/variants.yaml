# A conda-forge feedstock gets these from its own pinning.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
