// The C functions. `gnnc compile --shared` exports them under a library's own
// name, and nothing else. No exception and no output leaves them.

#include "runtime/library/Api.h.in"

#include "runtime/data/formats/TextInput.h"
#include "runtime/library/Inference.h"
#include "runtime/support/Error.h"
#include "runtime/support/MappedFile.h"
#include "runtime/support/Worker.h"

#include <csignal>
#include <cxxabi.h>
#include <unistd.h>

using namespace gnnc;

#pragma GCC visibility push(hidden)
/// The linker defines these: the model's sections, and this library's key.
extern "C" const char GnncModelStart[], GnncModelEnd[];
extern "C" char OwnLibrary __asm__("__dso_handle");
#pragma GCC visibility pop

struct gnnc_model_handle { // NOLINT(readability-identifier-naming)
  const pid_t Process = getpid();
  std::string Message;
  /// What `row_id` or `describe` gave last.
  std::string Text;
  /// Stands in for `Message` when there was no memory for it.
  const char *FixedMessage = nullptr;
  /// The first call makes these, so that it can report a failure.
  std::optional<Inference> Model;
  /// Kernels need a larger stack than a caller may have, and a CUDA context
  /// belongs to a thread.
  std::optional<Worker> Thread;
};

namespace {

thread_local std::string *Remarks = nullptr;

[[gnu::constructor]] void onLoad() {
  handleRemarks([](const std::string &Line) {
    if (Remarks)
      *Remarks += Line;
  });
  copyMappedFiles();
}

/// All handles have the same one, so that they can share a store.
std::shared_ptr<const CompiledModel> ownModel() {
  static const auto Model = [] {
    auto Read = std::make_shared<const CompiledModel>(
        std::string_view(GnncModelStart, GnncModelEnd));
    data::setTextEncoding(std::nullopt, Read->plan().Declared.Encoding);
    return Read;
  }();
  return Model;
}

/// Runs the static destructors, as a C++ compiler's start files would.
[[gnu::destructor]] void onUnload() { abi::__cxa_finalize(&OwnLibrary); }

/// The host's signals then go to the host's own threads.
class SignalsBlocked {
public:
  SignalsBlocked() {
    sigset_t All;
    sigfillset(&All);
    pthread_sigmask(SIG_BLOCK, &All, &Before);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &Before, nullptr); }

private:
  sigset_t Before;
};

void onOwnThread(gnnc_model_t &Handle, const std::function<void()> &Work) {
  if (!Handle.Thread) {
    SignalsBlocked Inherited;
    Handle.Thread.emplace();
  }
  Handle.Thread->start([&] {
    Remarks = &Handle.Message;
    Work();
  });
  Handle.Thread->wait();
}

gnnc_status fail(gnnc_model_t &Handle, gnnc_status Status,
                 const char *Why) noexcept {
  try {
    Handle.Message = Why;
  } catch (const std::bad_alloc &) {
    Handle.FixedMessage = "out of memory";
  }
  return Status;
}

template <typename Function>
gnnc_status guarded(gnnc_model_t *Handle, const Function &Call) {
  if (!Handle)
    return GNNC_INVALID;
  Handle->Message.clear();
  Handle->FixedMessage = nullptr;
  try {
    if (Handle->Process != getpid())
      throw UsageError("this handle was made before a fork; make a new one");
    if (!Handle->Model)
      Handle->Model.emplace(ownModel());
    Call(*Handle->Model);
    return GNNC_OK;
  } catch (const UsageError &Mistake) {
    return fail(*Handle, GNNC_INVALID, Mistake.what());
  } catch (const std::bad_alloc &) {
    return fail(*Handle, GNNC_FAILURE, "out of memory");
  } catch (const std::exception &Problem) {
    return fail(*Handle, GNNC_FAILURE, Problem.what());
  }
}

std::string_view text(const char *Given, const char *What) {
  if (!Given)
    throw UsageError(std::string("`") + What + "` is NULL");
  return Given;
}

template <typename T>
std::span<const T> array(const T *Given, size_t Count, const char *What) {
  if (!Given && Count > 0)
    throw UsageError(std::string("`") + What + "` is NULL");
  if (Count > PTRDIFF_MAX / sizeof(T))
    throw UsageError(std::string("the length of `") + What + "` is too large");
  return {Given, Count};
}

template <typename T> void give(T *To, std::type_identity_t<T> Value) {
  if (To)
    *To = Value;
}

} // namespace

gnnc_model_t *gnnc_model_new() { return new (std::nothrow) gnnc_model_t; }

void gnnc_model_free(gnnc_model_t *Handle) {
  // After a fork its threads are gone, and could not be joined.
  if (!Handle || Handle->Process != getpid())
    return;
  if (Handle->Thread) {
    Handle->Thread->start([Handle] { Handle->Model.reset(); });
    Handle->Thread->wait();
  }
  delete Handle;
}

const char *gnnc_model_message(const gnnc_model_t *Handle) {
  if (!Handle)
    return "the handle is NULL";
  return Handle->FixedMessage ? Handle->FixedMessage : Handle->Message.c_str();
}

gnnc_status gnnc_model_set_option(gnnc_model_t *Handle, const char *Name,
                                  const char *Value) {
  return guarded(Handle, [&](Inference &Model) {
    onOwnThread(*Handle, [&] {
      Model.setOption(text(Name, "name"), text(Value, "value"));
    });
  });
}

gnnc_status gnnc_model_load_weights(gnnc_model_t *Handle, const char *Path) {
  return guarded(
      Handle, [&](Inference &Model) { Model.loadWeights(text(Path, "path")); });
}

gnnc_status gnnc_model_set_weights(gnnc_model_t *Handle, const void *Bytes,
                                   size_t Size) {
  return guarded(Handle, [&](Inference &Model) {
    auto Given = array(static_cast<const char *>(Bytes), Size, "bytes");
    Model.setWeights("the weights", {Given.begin(), Given.end()});
  });
}

gnnc_status gnnc_model_set_rows(gnnc_model_t *Handle, const char *Set,
                                size_t Count) {
  return guarded(Handle, [&](Inference &Model) {
    Model.data().setRows(text(Set, "set"), Count);
  });
}

gnnc_status gnnc_model_set_edges(gnnc_model_t *Handle, const char *Set,
                                 const int64_t *Sources,
                                 const int64_t *Destinations, size_t Count) {
  return guarded(Handle, [&](Inference &Model) {
    Model.data().setEdges(text(Set, "set"), array(Sources, Count, "sources"),
                          array(Destinations, Count, "destinations"));
  });
}

gnnc_status gnnc_model_set_graphs(gnnc_model_t *Handle, const char *Set,
                                  const int64_t *Graphs, size_t Count) {
  return guarded(Handle, [&](Inference &Model) {
    Model.data().setGraphs(text(Set, "set"), array(Graphs, Count, "graphs"));
  });
}

gnnc_status gnnc_model_set_ids(gnnc_model_t *Handle, const char *Set,
                               const char *const *Ids, size_t Count) {
  return guarded(Handle, [&](Inference &Model) {
    Model.data().setIds(text(Set, "set"), array(Ids, Count, "ids"));
  });
}

gnnc_status gnnc_model_set_split(gnnc_model_t *Handle, const char *Set,
                                 const char *const *Splits, size_t Count) {
  return guarded(Handle, [&](Inference &Model) {
    Model.data().setSplit(text(Set, "set"), array(Splits, Count, "splits"));
  });
}

gnnc_status gnnc_model_set_floats(gnnc_model_t *Handle, const char *Field,
                                  const float *Values, size_t Count) {
  return guarded(Handle, [&](Inference &Model) {
    Model.data().setFloats(text(Field, "field"),
                           array(Values, Count, "values"));
  });
}

gnnc_status gnnc_model_set_doubles(gnnc_model_t *Handle, const char *Field,
                                   const double *Values, size_t Count) {
  return guarded(Handle, [&](Inference &Model) {
    Model.data().setDoubles(text(Field, "field"),
                            array(Values, Count, "values"));
  });
}

gnnc_status gnnc_model_set_integers(gnnc_model_t *Handle, const char *Field,
                                    const int64_t *Values, size_t Count) {
  return guarded(Handle, [&](Inference &Model) {
    Model.data().setIntegers(text(Field, "field"),
                             array(Values, Count, "values"));
  });
}

gnnc_status gnnc_model_set_names(gnnc_model_t *Handle, const char *Field,
                                 const char *const *Names, size_t Count) {
  return guarded(Handle, [&](Inference &Model) {
    std::string_view Name = text(Field, "field");
    Model.data().setNames(Name, array(Names, Count, "names"),
                          Model.namesOf(Name));
  });
}

gnnc_status gnnc_model_predict(gnnc_model_t *Handle) {
  return guarded(Handle, [&](Inference &Model) {
    onOwnThread(*Handle, [&] { Model.predict(); });
  });
}

gnnc_status gnnc_model_output(gnnc_model_t *Handle, const char *Name,
                              const float **Values, size_t *Rows,
                              size_t *Width) {
  return guarded(Handle, [&](Inference &Model) {
    const Inference::Output &Found = Model.output(text(Name, "name"));
    give(Values, Found.Values.data());
    give(Rows, Found.Values.size() / Found.Width);
    give(Width, Found.Width);
  });
}

gnnc_status gnnc_model_output_edges(gnnc_model_t *Handle, const char *Name,
                                    const int64_t **Sources,
                                    const int64_t **Destinations) {
  return guarded(Handle, [&](Inference &Model) {
    const Inference::Output &Found = Model.output(text(Name, "name"));
    if (!Found.OnEdges)
      throw UsageError("the output " + quote(Name) + " is not on edges");
    give(Sources, Found.Sources.data());
    give(Destinations, Found.Destinations.data());
  });
}

gnnc_status gnnc_model_category_name(gnnc_model_t *Handle, const char *Field,
                                     int64_t Category, const char **Name) {
  return guarded(Handle, [&](Inference &Model) {
    std::span<const std::string> Names =
        Model.namesOf(text(Field, "field")).all();
    give(Name, Category >= 0 && Category < std::ssize(Names)
                   ? Names[Category].c_str()
                   : nullptr);
  });
}

gnnc_status gnnc_model_describe(gnnc_model_t *Handle, const char **Json) {
  return guarded(Handle, [&](Inference &Model) {
    give(Json, (Handle->Text = Model.describe()).c_str());
  });
}

gnnc_status gnnc_model_clear(gnnc_model_t *Handle) {
  return guarded(Handle, [&](Inference &Model) { Model.clear(); });
}

gnnc_status gnnc_model_open_store(gnnc_model_t *Handle, const char *Path) {
  return guarded(Handle, [&](Inference &Model) {
    onOwnThread(*Handle, [&] { Model.openStore(text(Path, "path")); });
  });
}

gnnc_status gnnc_model_share_store(gnnc_model_t *Handle,
                                   const gnnc_model_t *Other) {
  return guarded(Handle, [&](Inference &Model) {
    if (!Other || !Other->Model)
      throw UsageError(Other ? "the other handle has no open store"
                             : "`other` is NULL");
    onOwnThread(*Handle, [&] { Model.shareStore(*Other->Model); });
  });
}

gnnc_status gnnc_model_stored_rows(gnnc_model_t *Handle, const char *Set,
                                   size_t *Count) {
  return guarded(Handle, [&](Inference &Model) {
    give(Count, Model.store().table(Model.data().table(text(Set, "set"))).Rows);
  });
}

gnnc_status gnnc_model_find_rows(gnnc_model_t *Handle, const char *Set,
                                 const char *const *Ids, size_t Count,
                                 int64_t *Rows) {
  return guarded(Handle, [&](Inference &Model) {
    Model.store();
    Model.data().findRows(text(Set, "set"), array(Ids, Count, "ids"),
                          {Rows, array(Rows, Count, "rows").size()});
  });
}

gnnc_status gnnc_model_row_id(gnnc_model_t *Handle, const char *Set,
                              int64_t Row, const char **Id) {
  return guarded(Handle, [&](Inference &Model) {
    Model.store();
    give(Id, (Handle->Text = Model.data().idOf(text(Set, "set"), Row)).c_str());
  });
}

gnnc_status gnnc_model_score(gnnc_model_t *Handle, const char *Set,
                             const int64_t *Rows, size_t Count) {
  return guarded(Handle, [&](Inference &Model) {
    onOwnThread(*Handle, [&] {
      Model.score(text(Set, "set"), array(Rows, Count, "rows"));
    });
  });
}

gnnc_status gnnc_model_score_pairs(gnnc_model_t *Handle) {
  return guarded(Handle, [&](Inference &Model) {
    onOwnThread(*Handle, [&] { Model.scorePairs(); });
  });
}

gnnc_status gnnc_model_top_k(gnnc_model_t *Handle, const int64_t *Sources,
                             size_t Count, size_t K) {
  return guarded(Handle, [&](Inference &Model) {
    onOwnThread(*Handle,
                [&] { Model.rankLinks(array(Sources, Count, "sources"), K); });
  });
}
