// JSON that a user wrote, read so that each mistake names its place.

#ifndef GNNC_RUNTIME_TRAIN_PLACEMENT_JSONINPUT_H
#define GNNC_RUNTIME_TRAIN_PLACEMENT_JSONINPUT_H

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gnnc {

/// Throws an Error unless `Path` is a regular file that can be read.
std::string readSmallFile(const std::filesystem::path &Path);

/// One value of a document. Each function throws an Error if it is of another
/// kind.
class JsonInput {
public:
  using Names = std::initializer_list<std::string_view>;

  /// `Origin` is for messages, such as a file's name.
  JsonInput(std::string_view Text, std::string Origin);

  /// Such as "place.json: tasks.build.threads".
  std::string place() const;
  [[noreturn]] void fail(const std::string &Why) const;
  /// As it would be written.
  std::string text() const;

  /// Refuses a `format_version` that is missing or is not 1.
  void checkVersion() const;
  std::vector<std::string> keys() const;
  void allowOnly(Names Keys) const;
  std::optional<JsonInput> find(const std::string &Key) const;
  JsonInput at(const std::string &Key) const;
  /// Of a list that is not empty.
  std::vector<JsonInput> items() const;

  int64_t whole(int64_t Least, int64_t Most) const;
  double number(double Least, double Most) const;
  /// Whether it is the second of two words.
  bool isSecondOf(std::string_view One, std::string_view Other) const;

private:
  JsonInput child(const nlohmann::json &Inner, const std::string &Step) const;

  std::shared_ptr<const nlohmann::json> Value;
  std::string Origin, Path;
};

} // namespace gnnc

#endif
