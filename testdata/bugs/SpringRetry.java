package bugs;

import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.retry.annotation.AnnotationAwareRetryOperationsInterceptor;
import org.springframework.retry.annotation.Retryable;

/** Calls a retryable method on a new bean for each request, as prototype scope does. */
class SpringRetry extends Driver {
    static final AnnotationAwareRetryOperationsInterceptor RETRIES = new AnnotationAwareRetryOperationsInterceptor();

    public interface Job {
        @Retryable
        void run();
    }

    public static class Upload implements Job {
        public void run() {}
    }

    void request(int number) {
        ProxyFactory factory = new ProxyFactory(new Upload());
        factory.addAdvisor(new DefaultPointcutAdvisor(RETRIES));
        ((Job) factory.getProxy()).run();
    }
}
