# What a build needs where apt is out of reach; see docs/install.md.
name: rackcast
channels: [conda-forge, nodefaults]
dependencies:
  - cli11
  - cmake>=3.25
  - eigen=3.4
  - fmt=9.1
  - gxx_linux-64=14
  - icu
  - libboost-devel
  - libprotobuf
  - ninja
  - nlohmann_json
  - pip
  - pkg-config
  - pugixml
  - python>=3.10
  - simdjson
  - tomlplusplus
  - yaml-cpp
  - zlib
