#ifndef GNNC_IMPORTER_LAYOUTS_METADATA_H
#define GNNC_IMPORTER_LAYOUTS_METADATA_H

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace YAML {
class Node;
} // namespace YAML

namespace gnnc::importer {

/// A part of a YAML or JSON file. Asking it for what it is not throws an Error
/// that names the line.
class Metadata {
public:
  static constexpr size_t MostBytes = size_t{1} << 20U;

  explicit Metadata(const std::filesystem::path &Path);

  bool has(const std::string &Key) const;
  Metadata child(const std::string &Key) const;
  /// Empty if there is no such key.
  std::vector<Metadata> list(const std::string &Key) const;
  std::string text() const;
  std::string text(const std::string &Key, const std::string &Default) const;
  /// A list of values or a single one. Empty if there is no such key.
  std::vector<std::string> texts(const std::string &Key) const;
  std::filesystem::path folder() const { return File.parent_path(); }
  /// The path that `Key` gives, from the file's folder.
  std::filesystem::path path(const std::string &Key) const;

  std::string place() const;
  [[noreturn]] void fail(const std::string &Cause) const;

private:
  Metadata(std::filesystem::path File, const YAML::Node &Value);

  std::filesystem::path File;
  std::shared_ptr<const YAML::Node> Value;
};

} // namespace gnnc::importer

#endif
