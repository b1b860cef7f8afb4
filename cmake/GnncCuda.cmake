# Finds the CUDA headers and sets GNNC_WITH_CUDA. Nothing links against CUDA.
# With no toolkit, scripts/build fetches the headers into the build folder.

find_path(GNNC_CUDA_INCLUDE_DIR cuda.h
          HINTS ENV CUDA_HOME /usr/local/cuda ${PROJECT_BINARY_DIR}/cuda PATH_SUFFIXES include)
set(found OFF)
if(GNNC_CUDA_INCLUDE_DIR AND EXISTS ${GNNC_CUDA_INCLUDE_DIR}/cublas_api.h)
  set(found ON)
endif()
set(GNNC_WITH_CUDA ${found} CACHE INTERNAL "Whether trainers can use CUDA")
