#include "machine/secrets.hpp"

#include <algorithm>
#include <array>

#include "base/words.hpp"

namespace ringscribe::detail {
namespace {

constexpr std::string_view mask = "***";
constexpr std::size_t nowhere = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_small(char c) { return c >= 'a' && c <= 'z'; }
bool is_of_name(char c) {
  return is_small(c) || is_capital(c) || is_digit(c) || c == '_' || c == '-' || c == '.';
}

/// `--max-tokens 512` is no secret, while `--tokens abc` may be.
bool names_secret(std::string_view name, std::string_view value) {
  std::string letters(name);
  std::ranges::replace_if(letters, is_digit, ' ');
  std::string words = " ";
  for (const std::string& word : words_of(letters)) {
    words += word + ' ';
  }
  const auto has = [&words](const char* piece) { return words.find(piece) != nowhere; };
  constexpr std::array always{
      "token ",  "key ",   "secret",     "passw",     "passphrase", "passcode", "pwd ",
      " pw ",    " pass ", "credential", " cred ",    " creds ",    "auth ",    "authorization",
      "bearer",  "cookie", " sig ",      "signature", " sas ",      " pat ",    " dsn ",
      "webhook", " jwt ",  "apikey",     "keyid",     " psk ",      " login "};
  const bool is_count = !value.empty() &&
                        value.find_first_not_of("0123456789_.eE+kKmMbB") == nowhere &&
                        is_digit(value.front()) && value.size() < 16;
  // In `--key-dim 64`, the word only describes another.
  const std::size_t last = words.find_last_not_of(' ');
  const std::string last_word = words.substr(std::min(words.rfind(' ', last), words.size() - 1));
  const bool is_setting =
      is_count && (has("token ") || has("key ")) && last_word.find("token ") == nowhere &&
      last_word.find("key ") == nowhere && !has("secret") && !has("passw") && value.size() < 7;
  const bool is_pair =
      (has(" user ") || has(" username ") || words == " u ") && value.find(':') != nowhere;
  return (std::ranges::any_of(always, has) && !is_setting) || is_pair ||
         (!is_count && (has("tokens ") || has("keys ")));
}

/// Where the value of the first secret that the text names begins.
std::size_t start_of_secret(std::string_view text) {
  for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
    end = static_cast<std::size_t>(std::ranges::find_if_not(text.substr(at), is_of_name) -
                                   text.begin());
    if (end == at) {
      continue;
    }
    const std::size_t sign = text.find_first_not_of("\"'\\]", end);
    if (sign < text.size() && std::string_view("=:, \t\n").find(text[sign]) != nowhere &&
        names_secret(text.substr(at, end - at), text.substr(sign + 1))) {
      return sign + 1;
    }
  }
  return nowhere;
}

bool has_form_of_key(std::string_view word) {
  constexpr std::array starts{"hf_",  "sk-",         "ghp_",   "gho_",  "ghs_",
                              "ghu_", "github_pat_", "glpat-", "xoxb-", "xoxp-",
                              "AKIA", "ASIA",        "AIza",   "eyJ",   "wandb_v1_"};
  const auto starts_so = [word](const char* start) { return word.starts_with(start); };
  return word.size() >= 20 && std::ranges::any_of(starts, starts_so) &&
         std::ranges::any_of(word, [](char c) { return is_digit(c) || is_capital(c); });
}

std::string without_known_keys(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    const auto size =
        static_cast<std::size_t>(std::ranges::find_if_not(text, is_of_name) - text.begin());
    const std::string_view word = text.substr(0, std::max<std::size_t>(size, 1));
    kept += has_form_of_key(word) ? mask : word;
    text.remove_prefix(word.size());
  }
  return kept;
}

std::string without_credentials(std::string text) {
  const std::size_t scheme = text.find("://");
  // A password may hold any sign, so all up to the last `@` goes.
  if (const std::size_t sign = text.rfind('@'); sign != nowhere) {
    const std::size_t colon = text.find(':');
    if (scheme < sign || colon < sign) {
      const std::size_t from = scheme < sign ? scheme + 3 : colon + 1;
      text.replace(from, sign - from, mask);
    }
  }
  if (const std::size_t query = text.find_first_of("?#", scheme); query != nowhere) {
    text.replace(query + 1, nowhere, mask);
  }
  return text;
}

std::string as_shell_word(const std::string& word) {
  const auto is_plain = [](char c) {
    return is_of_name(c) || std::string_view("/=:,+@%*").find(c) != nowhere;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) {
    return word;
  }
  std::string quoted = "'";
  for (const char c : word) {
    quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  }
  return quoted + '\'';
}

/// The first value may start with dashes, as a random key does. Only a flag in the plural has
/// several.
bool is_value_of(std::string_view name, std::size_t earlier_values, std::string_view argument) {
  if (earlier_values != 0) {
    return name.starts_with('-') && name.ends_with('s') && !argument.starts_with('-');
  }
  const auto is_of_flag = [](char c) { return is_of_name(c) && !is_capital(c); };
  return !argument.starts_with("--") ||
         !std::ranges::all_of(argument.substr(0, argument.find('=')), is_of_flag);
}

}  // namespace

std::string without_secrets(std::string_view text) {
  std::string kept = without_known_keys(without_credentials(std::string(text)));
  if (const std::size_t secret = start_of_secret(kept); secret < kept.size()) {
    kept.replace(secret, nowhere, mask);
  }
  return kept;
}

std::string command_without_secrets(std::span<const std::string> arguments) {
  std::string line;
  std::string_view name;
  std::size_t values = 0;
  for (const std::string& argument : arguments) {
    if (values == 0 && (argument == "=" || argument == ":")) {  // As in `--token = x`.
      line += ' ' + argument;
      continue;
    }
    const bool is_secret = is_value_of(name, values, argument) && names_secret(name, argument);
    line += (line.empty() ? "" : " ") +
            (is_secret ? std::string(mask) : as_shell_word(without_secrets(argument)));
    if (is_secret) {
      ++values;
      // As in `Authorization: Bearer x`.
      if (!argument.starts_with('-') && argument != "Bearer") {
        continue;
      }
    }
    const std::string_view bare =
        std::string_view(argument).substr(0, argument.find_last_not_of("=:") + 1);
    const bool is_file = bare.ends_with(".py") || &argument == arguments.data();
    if (!is_secret || names_secret(bare, "")) {
      name = std::ranges::all_of(bare, [](char c) { return is_of_name(c) || c == '+'; }) && !is_file
                 ? bare
                 : "";
      values = 0;
    }
  }
  return line;
}

}  // namespace ringscribe::detail
