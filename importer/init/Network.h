// Each writes part of a model, with no parameter that the loss cannot reach.

#ifndef GNNC_IMPORTER_INIT_NETWORK_H
#define GNNC_IMPORTER_INIT_NETWORK_H

#include "importer/init/ModelText.h"

namespace gnnc::importer {

/// The layers and the settings for a label. Returns a value for each of its
/// rows.
std::string writeNetwork(ModelText &Out);

/// The outputs, the loss and the metrics for a label, from that value.
void writeHead(ModelText &Out, const std::string &Hidden);

/// A whole model that predicts links.
void writeLinkModel(ModelText &Out);

} // namespace gnnc::importer

#endif
