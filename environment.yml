# Builds cornu without Debian's packages:
#   micromamba create -f environment.yml && micromamba run -n cornu scripts/build
name: cornu
channels:
  - conda-forge
dependencies:
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - benchmark
  - cli11
  - eigen
  - fast_float
  - gmock
  - gtest
  - hdf5
  - howardhinnant_date
  - libhwy
  - libdeflate
  - libexif
  - libjpeg-turbo
  - libpng
  - libsndfile
  - libutf8proc
  - pcre2
  - libzip
  - nlohmann_json
  - protozero
  - pugixml
  - rapidcheck
  - uchardet
  - zlib
