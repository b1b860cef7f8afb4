// The C functions. No exception leaves them.

#include "runtime/device/cpu/CpuDevice.h"
#include "runtime/device/cpu/Machine.h"
#include "runtime/layer/Layer.h"

#include <cstring>
#include <mutex>

using namespace gnnc;

struct GnncLayerDevice {
  std::unique_ptr<Device> Target;
  IndexWorkshop Workshop{*Target};
  std::mutex Turn;
};

struct GnncLayer {
  GnncLayerDevice &On;
  Layer Loaded;
  std::string Description = Loaded.describe();
};

struct GnncLayerGraph {
  GraphIndex Index;
  std::map<const GnncLayer *, Layer::Binding> Bindings;
};

static thread_local std::string LatestError;

template <typename Function> static int guarded(const Function &Work) noexcept {
  try {
    Work();
    return GnncLayerDone;
  } catch (const std::exception &Problem) {
    LatestError = Problem.what();
    return dynamic_cast<const IndexError *>(&Problem) ? GnncLayerBadIndex
                                                      : GnncLayerFailed;
  }
}

template <typename Function>
static int inTurn(GnncLayerDevice &On, void *Stream, const Function &Work) {
  return guarded([&] {
    const std::scoped_lock Held(On.Turn);
    On.Target->onStream(Stream, std::cref(Work));
  });
}

static std::unique_ptr<Device> openDevice(int64_t Ordinal,
                                          void *const *Functions) {
  if (Ordinal >= 0)
    return openCudaDevice({}, "", static_cast<int>(Ordinal));
  const KernelLibrary NoKernels = [](const std::string &) { return nullptr; };
  if (!Functions)
    return openCpuDevice(NoKernels, defaultThreadCount());
  OpenMp Threads{};
  std::memcpy(&Threads, static_cast<const void *>(Functions), sizeof(Threads));
  return openCpuDevice(NoKernels, Threads);
}

const char *gnncLayerError() { return LatestError.c_str(); }

int gnncLayerOpenDevice(int64_t Ordinal, void *const *OpenMp,
                        GnncLayerDevice **Opened) {
  return guarded(
      [&] { *Opened = new GnncLayerDevice{openDevice(Ordinal, OpenMp)}; });
}

int gnncLayerLoad(GnncLayerDevice *Device, const char *Path, GnncLayer **Loaded,
                  const char **Description) {
  return inTurn(*Device, nullptr, [&] {
    *Loaded = new GnncLayer{*Device, Layer(Device->Workshop, Path)};
    *Description = (*Loaded)->Description.c_str();
  });
}

int gnncLayerHash(GnncLayerDevice *Device, void *Stream,
                  const GnncLayerIntegers *Array, uint64_t *Hash) {
  return inTurn(*Device, Stream,
                [&] { *Hash = Device->Workshop.hash(*Array); });
}

int gnncLayerNewGraph(GnncLayerGraph **Made) {
  return guarded([&] { *Made = new GnncLayerGraph; });
}

int gnncLayerFreeGraph(GnncLayerGraph *Graph) {
  delete Graph;
  return GnncLayerDone;
}

int gnncLayerBind(GnncLayer *Layer, GnncLayerGraph *Graph, void *Stream,
                  const GnncLayerPart *Parts, int64_t Count,
                  GnncLayerAllocate Allocate, int64_t *Sizes) {
  return inTurn(Layer->On, Stream, [&] {
    auto &Loaded = Layer->Loaded;
    const auto &[Forward, Backward, SavedBytes] =
        Graph->Bindings
            .insert_or_assign(
                Layer,
                Loaded.bind(Graph->Index, {Parts, Parts + Count}, Allocate))
            .first->second;
    for (size_t Bytes :
         {SavedBytes, Forward.WorkingBytes, Backward.WorkingBytes})
      *Sizes++ = static_cast<int64_t>(Bytes);
    for (const Slot &Each : Loaded.Forward.Slots)
      *Sizes++ = Loaded.Forward.rowsOf(Each, Forward.Now);
    for (const Slot &Each : Loaded.Backward.Slots)
      *Sizes++ = Loaded.Backward.rowsOf(Each, Backward.Now);
  });
}

int gnncLayerRun(GnncLayer *Layer, GnncLayerGraph *Graph, void *Stream,
                 int64_t Backward, const uint64_t *Addresses,
                 GnncLayerAllocate Allocate) {
  return inTurn(Layer->On, Stream, [&] {
    const auto &Bound = Graph->Bindings.at(Layer);
    (Backward != 0 ? Layer->Loaded.Backward : Layer->Loaded.Forward)
        .run(Backward != 0 ? Bound.Backward : Bound.Forward, Addresses[0],
             Addresses[1], Addresses + 2, Allocate);
  });
}
