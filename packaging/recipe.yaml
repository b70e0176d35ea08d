# The conda package. tools/package/conda builds it from an unpacked wheel, and sets these variables.
context:
  version: ${{ env.get("WHEEL_VERSION") }}
  glibc: ${{ env.get("WHEEL_GLIBC") }}

package:
  name: cuda-preflight
  version: ${{ version }}

source:
  path: ${{ env.get("WHEEL_FOLDER") }}

build:
  string: ${{ target_platform | replace("-", "_") }}_0
  # One package for every Python (CEP 20): the installer moves site-packages into that Python's
  # own, and python-scripts into bin or Scripts.
  python:
    version_independent: true
  # The program stays byte for byte the wheel's.
  dynamic_linking:
    binary_relocation: false
  script:
    interpreter: bash
    content: |
      cp -R site-packages "$PREFIX/"
      cp -R bin "$PREFIX/python-scripts"
      # With no RECORD, pip leaves the package to the installer that is named here.
      cd "$PREFIX"/site-packages/*.dist-info
      rm RECORD
      echo conda > INSTALLER

requirements:
  run:
    - python >=3.7
    - if: linux
      then: __glibc >=${{ glibc }}

tests:
  - python:
      imports: [cuda_preflight]
      python_version: ["3.7.*", "*"]
  - script:
      - cuda-preflight --version
      - python -m cuda_preflight --no-probe --assume gpu=H100 --assume driver=570.86

about:
  summary: Tells you whether GPU work will run on this machine and, if not, why and what to type
  license: MIT OR Apache-2.0
  license_file: [licenses/LICENSE-APACHE, licenses/LICENSE-MIT]
