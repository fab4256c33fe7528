package bugs;

import com.google.inject.Guice;
import com.google.inject.Injector;
import com.google.inject.name.Names;

/** Makes a child injector for each request, with a key of its own. */
class GuiceChildren extends Driver {
    static final Injector APPLICATION = Guice.createInjector();

    int requestsPerRound() {
        return 1000;
    }

    void request(int number) {
        APPLICATION.createChildInjector(binder -> binder.bindConstant().annotatedWith(Names.named("request-" + number)).to(number));
    }
}
