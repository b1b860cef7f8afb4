#ifndef GNNC_IMPORTER_INIT_PRINTER_H
#define GNNC_IMPORTER_INIT_PRINTER_H

#include "importer/init/Recipe.h"

namespace gnnc::importer {

/// Where the data is, for the commands that a model's opening comment shows.
struct DataPlace {
  std::string Path;
  /// A trainer cannot read it as it is.
  bool NeedsImport = false;
};

/// A commented model that trains on `Data`. Notes what it guessed.
std::string printModel(const data::Dataset &Data, const InitOptions &Options,
                       const DataPlace &Place);

} // namespace gnnc::importer

#endif
