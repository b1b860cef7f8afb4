#ifndef GNNC_IMPORTER_INIT_PRINTER_H
#define GNNC_IMPORTER_INIT_PRINTER_H

#include "importer/init/Recipe.h"

namespace gnnc::importer {

/// Where the data is, for the commands that a model's opening comment shows.
struct DataArguments {
  std::string Path;
  /// A trainer cannot read it as it is.
  bool NeedsImport = false;
  /// The options that say how to read it, which a model cannot hold.
  std::vector<std::string> Flags;
};

/// A commented model that trains on `Data`, whose tables come from where
/// `Block` says. Notes what it chose.
std::string printModel(const data::Dataset &Data, const plan::Model &Block,
                       const InitOptions &Options,
                       const DataArguments &Arguments);

} // namespace gnnc::importer

#endif
