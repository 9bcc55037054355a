import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.picoinfer.GenerateOptions;
import org.picoinfer.Message;
import org.picoinfer.Options;
import org.picoinfer.PicoinferException;
import org.picoinfer.Reply;
import org.picoinfer.TextModel;

/** Language models. Python wrote the expected reply to the same chat. */
public final class TextChecks {
    private static final File MODEL = new File("language.pinf");
    private static final GenerateOptions SAMPLED =
            new GenerateOptions()
                    .withMaxTokens(40)
                    .withTemperature(2)
                    .withTopK(200)
                    .withTopP(0.75f)
                    .withRepetitionPenalty(1.25f)
                    .withSeed(7);

    public void aChatGetsTheSameReplyAsInPython() throws Exception {
        List<Message> chat =
                List.of(
                        Message.system("Rhyme"),
                        Message.user("\uD83D\uDC5F"),
                        Message.assistant(""),
                        Message.user("Hello"));
        try (TextModel model = TextModel.open(MODEL, new Options().withThreads(2))) {
            Reply reply = model.generate(chat, SAMPLED);
            StringBuilder pieces = new StringBuilder();
            for (String piece; (piece = reply.next()) != null; ) {
                pieces.append(piece);
            }
            Expect.equal(reply.tokens() + "\n" + pieces, Files.readString(Path.of("reply.txt")));
            Expect.equal(model.generate(chat, SAMPLED).finish(), reply.text());
        }
    }

    public void aReplyEndsWithTheNextPromptOrWithTheModel() throws Exception {
        TextModel model = TextModel.open(MODEL, new Options());
        Reply first = model.generate("Hello", SAMPLED);
        Reply second = model.generate(model.encode("Hello"), SAMPLED.withMaxTokens(1));
        Expect.failure(IllegalStateException.class, "another prompt", first::next);
        second.finish();
        Expect.equal(second.ending(), Reply.Ending.MAX_TOKENS);
        Reply third = model.generate("Hello", SAMPLED);
        model.close();
        Expect.failure(IllegalStateException.class, "closed", third::next);
    }

    public void badRequestsAreExplained() throws Exception {
        try (TextModel model = TextModel.open(MODEL, new Options())) {
            int[] tooLong = new int[model.context() + 1];
            Expect.failure(
                    PicoinferException.class, "context", () -> model.generate(tooLong, SAMPLED));
            Expect.failure(
                    PicoinferException.class,
                    "take turns",
                    () -> model.generate(List.<Message>of(), SAMPLED));
        }
        Expect.failure(IllegalArgumentException.class, "topP", () -> SAMPLED.withTopP(2));
        Expect.failure(
                PicoinferException.class,
                "no language model",
                () -> TextModel.open(new File("total.pinf"), new Options()));
    }
}
