defmodule Turnlight.HTTP do
  @moduledoc false
  # One post of buffered rows.

  @timeout_ms 10_000
  # The batch is at fault. Any other failure, a wrong key included, can be mended at the far end.
  @refusals [400, 403, 413, 415, 422]

  @spec post(map(), [{integer(), map()}]) :: {:done, refused :: list(), String.t() | nil} | {:retry, String.t()}
  def post(%{url: url, key: key, id_prefix: prefix}, rows) do
    lines = Enum.map_intersperse(rows, "\n", fn {n, event} -> line(Map.put_new(event, :id, "#{prefix}-#{n}")) end)
    headers = [{~c"authorization", ~c"Bearer #{key}"}, {~c"content-encoding", ~c"gzip"}]
    request = {~c"#{url}/internal/telemetry", headers, ~c"application/x-ndjson", :zlib.gzip(lines)}

    case :httpc.request(:post, request, [timeout: @timeout_ms, autoredirect: false] ++ tls(url), body_format: :binary) do
      {:ok, {{_, status, _}, _, body}} when status in 200..299 -> rejections(JSON.decode(body), rows)
      {:ok, {{_, status, _}, _, _}} when status in @refusals -> {:done, rows, "refused events (HTTP #{status})"}
      {:ok, {{_, status, _}, _, _}} -> {:retry, "is not taking events (HTTP #{status})"}
      {:error, _reason} -> {:retry, "cannot be reached"}
    end
  end

  defp tls("https:" <> _), do: [ssl: :httpc.ssl_verify_host_options(true)]
  defp tls(_url), do: []

  defp rejections({:ok, %{"rejected" => [%{"reason" => reason} | _] = rejected}}, rows),
    do: {:done, Enum.map(rejected, &Enum.at(rows, &1["index"])), "refused events (#{reason})"}

  defp rejections(_body, _rows), do: {:done, [], nil}

  defp line(event), do: JSON.encode_to_iodata!(plain(event))

  # Total, so that no term an application sends can stop the sender.
  defp plain(%DateTime{} = time), do: DateTime.to_iso8601(time)
  defp plain(%_{} = struct), do: plain(Map.from_struct(struct))
  defp plain(%{} = map), do: Map.new(map, fn {key, value} -> {text(key), plain(value)} end)
  defp plain(list) when length(list) >= 0, do: Enum.map(list, &plain/1)
  defp plain(value) when is_number(value) or is_atom(value), do: value
  defp plain(other), do: text(other)

  defp text(atom) when is_atom(atom), do: Atom.to_string(atom)
  defp text(binary) when is_binary(binary), do: String.replace_invalid(binary)
  defp text(other), do: inspect(other)
end
