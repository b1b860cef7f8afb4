#include "runtime/train/Saver.h"

#include "runtime/train/CarriedTime.h"

namespace gnnc {

Saver::Saver(Session &Model, const Settings &Given, const RunFolder *Folder)
    : Model(Model), Folder(Folder) {
  if (!Folder && !Model.dataset().Part)
    return;
  Writer.emplace(Model.layout(), Model.dataset(), Model.categories(),
                 Folder ? Model.givenWeights() : nullptr);
  recordTime(Given, Model, Writer->Metadata);
  if (Given.Fold.Count > 0)
    Writer->Metadata[FoldKey] = Given.Fold.spelled();
}

bool Saver::leaderSays(bool Own) const {
  return Model.dataset().Peers->gatherOne(int{Own})[0] != 0;
}

std::filesystem::path Saver::pathOf(const char *Name) const {
  return Folder ? Folder->pathOf(Name) : std::filesystem::path();
}

void Saver::save(const char *Name, Address Weights) const {
  std::vector<float> Scratch;
  if (Writer)
    Writer->save(pathOf(Name), viewOnHost(Model.device(), Weights,
                                          Model.layout().TotalFloats, Scratch));
}

void Saver::saveCheckpoint(const RunState &State,
                           std::span<const SavedBuffer> Buffers) const {
  if (Writer)
    writeCheckpoint(pathOf(run_files::Checkpoint), Model, State, Buffers,
                    *Writer);
}

} // namespace gnnc
