# Finds the CUDA headers and sets GNNC_WITH_CUDA. Nothing links against CUDA.

find_path(GNNC_CUDA_INCLUDE_DIR cuda.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(GNNC_CUDA_INCLUDE_DIR AND EXISTS ${GNNC_CUDA_INCLUDE_DIR}/cublas_api.h)
  set(GNNC_WITH_CUDA ON)
else()
  set(GNNC_WITH_CUDA OFF)
endif()
